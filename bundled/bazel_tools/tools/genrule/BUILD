exports_files(["genrule-setup.sh"])
