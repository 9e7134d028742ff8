"""What a version remembers of its data, and how later data is held against that."""
