"""The typed bundle, run record and report, with their readers and writers: all that the parts share."""
