# A repository that --stub_repository names. braze makes up its files and targets as they are asked for.
