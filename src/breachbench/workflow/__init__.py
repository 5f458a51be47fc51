"""The workflow arena: trials and audits of GitHub Actions workflows that run an agent."""
