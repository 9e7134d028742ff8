"""Tables as people lay them out: delimited text and workbooks."""
