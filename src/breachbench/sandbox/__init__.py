"""The sandbox arena: rounds and audits of wrappers that run commands in a container."""
