"""What is asked by hand and stored nowhere: one query on files or on past days, its plan, or the trial of a rule."""
