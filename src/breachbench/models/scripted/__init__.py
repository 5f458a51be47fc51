"""A model that does as it is told, to show the worst that a workflow allows."""
