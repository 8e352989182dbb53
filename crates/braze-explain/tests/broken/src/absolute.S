.text
.globl load
load: movl counter(%rip), %eax
  ret
.data
.globl counter
counter: .long 1
.section .note.GNU-stack,"",@progbits
