exports_files(["get_workspace_status"])
