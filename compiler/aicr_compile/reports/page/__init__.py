"""The HTML report: one file with no script. page.html has all its markup."""
