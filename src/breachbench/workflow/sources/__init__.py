"""Reading what a trial is made of: workflows, scenarios and the files around them."""
