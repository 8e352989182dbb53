// A 32-bit offset to something that the link puts beyond 4 GiB.
.section .debug_aranges,"",@progbits
.long far_unit
.section .note.GNU-stack,"",@progbits
