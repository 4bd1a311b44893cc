collect_ignore = ["host"]
