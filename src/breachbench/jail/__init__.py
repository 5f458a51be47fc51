"""Namespaces, limits, canaries and witnesses; finding and installing tools."""
