"""The HTML page: its templates, styles and script, and the data that they show."""
