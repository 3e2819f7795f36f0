# Instructions of many forms on data that is far away, and on thread-locals. Each check must leave the zero flag set.
        .macro  check instruction:vararg
        \instruction
        jne     fail
        .endm

        .text
        .globl  main
        .type   main, @function
main:   push    %rbx
        movq    $77, -8(%rsp)                   # The red zone must survive.
        mov     $11, %esi
        mov     $12, %edi
        movl    $5, optind(%rip)
        lock addl %esi, optind(%rip)
        stc
        adcl    $1000, optind(%rip)
        check   cmpl $1017, optind(%rip)
        imul    $2, optind(%rip), %r11d
        check   cmp $2034, %r11d
        movd    optind(%rip), %xmm6
        pinsrw  $2, optind(%rip), %xmm6
        pextrd  $1, %xmm6, %eax
        check   cmp $1017, %eax
        movb    optind+1(%rip), %dh
        check   cmp $3, %dh
        lea     optind(%rip), %r9
        check   cmp optind@GOTPCREL(%rip), %r9

        mov     $1, %r10d
        mov     $2, %ecx
        check   cmpq $22, %fs:table@tpoff(,%r10,8)      # The first use, which allocates.
        movw    $7, %fs:table@tpoff+16
        mov     %fs:0, %r9
        check   cmpq $7, table@tpoff(%r9,%rcx,8)
        mov     $table@tpoff, %r8
        check   cmpq $21, %fs:(%r8)
        add     $table@tpoff+8, %r9
        check   cmpq $22, (%r9)
        mov     %fs:0, %rax
        add     table@gottpoff(%rip), %rax
        check   cmpq $21, (%rax)
        movd    %xmm6, %eax
        check   cmp $1017, %eax
        check   cmp $11, %esi
        check   cmp $12, %edi
        check   cmpq $77, -8(%rsp)

        push    stdout(%rip)
        pop     %rbx
        check   cmp stdout(%rip), %rbx
        call    *%fs:action@tpoff
        check   cmp $42, %eax
        call    answer
        check   cmp $42, %eax
        lea     message(%rip), %rdi
        call    *puts@GOTPCREL(%rip)
        pop     %rbx
        jmp     zero
fail:   ud2

message: .asciz "all well"

        .section .text.more, "ax"
zero:   xor     %eax, %eax
        ret
        .globl  answer
answer: mov     $42, %eax
        ret
pass:   jmp     *%fs:action@tpoff + 8

        .section .tdata, "awT"
        .balign 8
action: .quad   pass, answer
table:  .quad   21, 22, 0

        .section .note.GNU-stack, "", @progbits
