"""What curt knows about programs: a table for each subject."""
