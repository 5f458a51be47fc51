"""Having models write the entries of a round."""
