# Stands by for @rules_shell, with the rules that braze has built in.
