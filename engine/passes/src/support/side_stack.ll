; The side stack, which holds dynamic allocas.
;
; It is not one stack, because coroutines interleave their frames on a thread and `longjmp` drops frames without a
; word. Each alloca gets a block of a power-of-two size from its thread's heap, and a frame chains its own blocks.
;
; A block is taken by a compare-and-exchange of its `owner`, and that word alone says whether it is free. The free
; lists are only hints, so a signal handler or another thread may interrupt any step: the worst is a needless refill.
;
; `owner` holds the address of a ticket in the frame, and the ticket's serial number. When a list runs dry, a block
; whose ticket is overwritten or unmapped is known to be abandoned, and is free again. So `longjmp` strands at most
; one frame's blocks for each address on the native stack.
;
; Memory comes from `mmap`, which is safe in a signal handler, and goes back when the thread ends.

; length of the chain (all that the function itself reads and writes), newest block, ticket
%Frame = type { i64, ptr, i32 }
; owner, next free block, the frame's previous block, class, the class's next block, size of the mapping it starts
%Block = type { i64, ptr, ptr, ptr, ptr, i64 }
; first free block, first block
%Class = type { ptr, ptr }
; the last serial number, a class for each power of two
%Heap = type { i64, [64 x %Class] }

; The key of each thread's heap, plus one; 0 while there is none.
@key = internal global i32 0
@out_of_memory = private constant [43 x i8] c"hotlink: no memory for a dynamic `alloca`.\0A"

define ptr @__hotlink_stack_allocate(ptr %frame, i64 %size) nounwind {
entry:
  %key = load atomic i32, ptr @key monotonic, align 4
  %has_key = icmp ne i32 %key, 0
  br i1 %has_key, label %look_up, label %create
look_up:
  %index = sub i32 %key, 1
  %found = call ptr @pthread_getspecific(i32 %index)
  %has_heap = icmp ne ptr %found, null
  br i1 %has_heap, label %ready, label %create
create:
  %created = call ptr @create_heap()
  br label %ready
ready:
  %heap = phi ptr [ %found, %look_up ], [ %created, %create ]
  %length = load i64, ptr %frame
  %ticket = getelementptr %Frame, ptr %frame, i32 0, i32 2
  %is_first = icmp eq i64 %length, 0
  br i1 %is_first, label %issue_ticket, label %choose_class
issue_ticket:
  %last = load i64, ptr %heap
  %next = add i64 %last, 1
  store i64 %next, ptr %heap
  %issued = call i32 @ticket_for(i64 %next)
  store volatile i32 %issued, ptr %ticket
  br label %choose_class
choose_class:
  %number = load i32, ptr %ticket
  %number.wide = zext i32 %number to i64
  %serial = shl i64 %number.wide, 48
  %address = ptrtoint ptr %ticket to i64
  %owner = or i64 %serial, %address
  ; A size that no system can map must fail there, and not wrap round here.
  %bounded = call i64 @llvm.umin.i64(i64 %size, i64 u0x1000000000000000)
  %last_byte = add i64 %bounded, 47
  %zeros = call i64 @llvm.ctlz.i64(i64 %last_byte, i1 true)
  %log2 = sub i64 64, %zeros
  %class = getelementptr %Heap, ptr %heap, i32 0, i32 1, i64 %log2
  br label %pop
pop:
  %block = load atomic ptr, ptr %class acquire, align 8
  %is_empty = icmp eq ptr %block, null
  br i1 %is_empty, label %refill, label %take
take:
  %next_free.at = getelementptr %Block, ptr %block, i32 0, i32 1
  %next_free = load atomic ptr, ptr %next_free.at monotonic, align 8
  store atomic ptr %next_free, ptr %class monotonic, align 8
  %outcome = cmpxchg ptr %block, i64 0, i64 %owner acq_rel monotonic
  %taken = extractvalue { i64, i1 } %outcome, 1
  br i1 %taken, label %chain, label %refill
refill:
  call void @refill(ptr %class, i64 %log2)
  br label %pop
chain:
  %newest.at = getelementptr %Frame, ptr %frame, i32 0, i32 1
  %newest = load ptr, ptr %newest.at
  %previous.at = getelementptr %Block, ptr %block, i32 0, i32 2
  store volatile ptr %newest, ptr %previous.at
  store volatile ptr %block, ptr %newest.at
  %longer = add i64 %length, 1
  store volatile i64 %longer, ptr %frame
  %memory = getelementptr %Block, ptr %block, i32 1
  ret ptr %memory
}

; Frees a frame's blocks, all but the oldest `%mark`. A `longjmp` out of a signal handler can leave this or the
; function above at any point, so the length never counts a block that is not in the chain.
define void @__hotlink_stack_release(ptr %frame, i64 %mark) nounwind {
entry:
  %newest.at = getelementptr %Frame, ptr %frame, i32 0, i32 1
  br label %test
test:
  %length = load i64, ptr %frame
  %has_more = icmp ugt i64 %length, %mark
  br i1 %has_more, label %free, label %done
free:
  %shorter = sub i64 %length, 1
  store volatile i64 %shorter, ptr %frame
  %block = load ptr, ptr %newest.at
  %previous.at = getelementptr %Block, ptr %block, i32 0, i32 2
  %previous = load ptr, ptr %previous.at
  store volatile ptr %previous, ptr %newest.at
  %class.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %class = load ptr, ptr %class.at
  call void @push_free(ptr %class, ptr %block)
  ; This comes last: if the block is another thread's, that thread may now unmap it.
  store atomic i64 0, ptr %block release, align 8
  br label %test
done:
  ret void
}

; A serial number of 16 bits, under a pattern that stale stack contents are unlikely to have.
define internal i32 @ticket_for(i64 %serial) alwaysinline nounwind {
  %narrow = trunc i64 %serial to i32
  %number = and i32 %narrow, u0xffff
  %ticket = or i32 %number, u0x5a1d0000
  ret i32 %ticket
}

define internal void @push_free(ptr %class, ptr %block) alwaysinline nounwind {
  %first = load atomic ptr, ptr %class monotonic, align 8
  %next_free.at = getelementptr %Block, ptr %block, i32 0, i32 1
  store atomic ptr %first, ptr %next_free.at monotonic, align 8
  store atomic ptr %block, ptr %class release, align 8
  ret void
}

; Rebuilds a free list. Unless more than half of the class is free, it doubles, which keeps sweeps rare.
define internal void @refill(ptr %class, i64 %log2) noinline nounwind {
entry:
  %counts = call { i64, i64 } @sweep(ptr %class, i64 0, i64 0)
  %free = extractvalue { i64, i64 } %counts, 0
  %used = extractvalue { i64, i64 } %counts, 1
  %is_enough = icmp ugt i64 %free, %used
  br i1 %is_enough, label %done, label %grow
grow:
  %size = shl i64 1, %log2
  %total = add i64 %free, %used
  %count = call i64 @llvm.umax.i64(i64 %total, i64 1)
  %wanted = shl i64 %count, %log2
  %bytes = call i64 @llvm.umax.i64(i64 %wanted, i64 4096)
  %mapping = call ptr @map(i64 %bytes)
  %bytes.at = getelementptr %Block, ptr %mapping, i32 0, i32 5
  store i64 %bytes, ptr %bytes.at
  %first.at = getelementptr %Class, ptr %class, i32 0, i32 1
  br label %add_block
add_block:
  %offset = phi i64 [ 0, %grow ], [ %next_offset, %added ]
  %block = getelementptr i8, ptr %mapping, i64 %offset
  %class.at = getelementptr %Block, ptr %block, i32 0, i32 3
  store ptr %class, ptr %class.at
  %next.at = getelementptr %Block, ptr %block, i32 0, i32 4
  br label %link
link:
  %first = load atomic ptr, ptr %first.at monotonic, align 8
  store ptr %first, ptr %next.at
  %outcome = cmpxchg ptr %first.at, ptr %first, ptr %block acq_rel monotonic
  %linked = extractvalue { ptr, i1 } %outcome, 1
  br i1 %linked, label %added, label %link
added:
  call void @push_free(ptr %class, ptr %block)
  %next_offset = add i64 %offset, %size
  %has_more = icmp ult i64 %next_offset, %bytes
  br i1 %has_more, label %add_block, label %done
done:
  ret void
}

; Frees the abandoned blocks of a class and those of frames in the `%dead_size` bytes at `%dead`, lists all that are
; free, and counts the free and the used.
define internal { i64, i64 } @sweep(ptr %class, i64 %dead, i64 %dead_size) noinline nounwind {
entry:
  store atomic ptr null, ptr %class monotonic, align 8
  %first.at = getelementptr %Class, ptr %class, i32 0, i32 1
  %first = load atomic ptr, ptr %first.at acquire, align 8
  br label %test
test:
  %block = phi ptr [ %first, %entry ], [ %next, %keep ], [ %next, %list ]
  %free = phi i64 [ 0, %entry ], [ %free, %keep ], [ %more_free, %list ]
  %used = phi i64 [ 0, %entry ], [ %more_used, %keep ], [ %used, %list ]
  %at_end = icmp eq ptr %block, null
  br i1 %at_end, label %done, label %look
look:
  %next.at = getelementptr %Block, ptr %block, i32 0, i32 4
  %next = load ptr, ptr %next.at
  %owner = load atomic i64, ptr %block acquire, align 8
  %is_free = icmp eq i64 %owner, 0
  br i1 %is_free, label %list, label %locate
locate:
  %address = and i64 %owner, u0xffffffffffff
  %distance = sub i64 %address, %dead
  %is_dead = icmp ult i64 %distance, %dead_size
  br i1 %is_dead, label %reclaim, label %check
check:
  %serial = lshr i64 %owner, 48
  %ticket = call i32 @ticket_for(i64 %serial)
  %is_gone = call i1 @is_gone(i64 %address, i32 %ticket)
  br i1 %is_gone, label %reclaim, label %keep
reclaim:
  %outcome = cmpxchg ptr %block, i64 %owner, i64 0 acq_rel monotonic
  %reclaimed = extractvalue { i64, i1 } %outcome, 1
  br i1 %reclaimed, label %list, label %keep
keep:
  %more_used = add i64 %used, 1
  br label %test
list:
  call void @push_free(ptr %class, ptr %block)
  %more_free = add i64 %free, 1
  br label %test
done:
  %half = insertvalue { i64, i64 } poison, i64 %free, 0
  %counts = insertvalue { i64, i64 } %half, i64 %used, 1
  ret { i64, i64 } %counts
}

; Whether `%ticket` is surely no longer at `%address`. That may be on a coroutine's stack that has been unmapped, so
; the kernel does the comparing: FUTEX_CMP_REQUEUE_PRIVATE, with no waiter to move, fails with EAGAIN or EFAULT.
define internal i1 @is_gone(i64 %address, i32 %ticket) noinline nounwind {
entry:
  %errno.at = call ptr @__errno_location()
  %errno = load i32, ptr %errno.at
  %futex = call i64 @futex_number()
  %expected = zext i32 %ticket to i64
  store i32 0, ptr %errno.at
  %result = call i64 (i64, ...) @syscall(i64 %futex, i64 %address, i64 132, i64 0, i64 0, ptr @key, i64 %expected)
  %error = load i32, ptr %errno.at
  store i32 %errno, ptr %errno.at
  %differs = icmp eq i32 %error, 11
  %is_unmapped = icmp eq i32 %error, 14
  %is_gone = or i1 %differs, %is_unmapped
  ret i1 %is_gone
}

; x86-64 has its own table of system calls, and aarch64 the generic one. AT_PLATFORM names the processor.
define internal i64 @futex_number() alwaysinline nounwind {
  %platform = call ptr @getauxval(i64 15)
  %initial = load i8, ptr %platform
  %is_x86 = icmp eq i8 %initial, 120
  %number = select i1 %is_x86, i64 202, i64 98
  ret i64 %number
}

; Zeroed pages, which like a stack's take memory only when touched: MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE.
define internal ptr @map(i64 %bytes) noinline nounwind {
entry:
  %mapping = call ptr @mmap(ptr null, i64 %bytes, i32 3, i32 u0x4022, i32 -1, i64 0)
  %address = ptrtoint ptr %mapping to i64
  %failed = icmp eq i64 %address, -1
  br i1 %failed, label %fail, label %done
fail:
  call void @fail()
  unreachable
done:
  ret ptr %mapping
}

define internal void @fail() noinline noreturn nounwind {
  %written = call i64 @write(i32 2, ptr @out_of_memory, i64 43)
  call void @abort()
  unreachable
}

define internal ptr @create_heap() noinline nounwind {
entry:
  %new_key.at = alloca i32
  %known = load atomic i32, ptr @key acquire, align 4
  %has_key = icmp ne i32 %known, 0
  br i1 %has_key, label %ready, label %create_key
create_key:
  %error = call i32 @pthread_key_create(ptr %new_key.at, ptr @end_thread)
  %failed = icmp ne i32 %error, 0
  br i1 %failed, label %fail, label %publish
fail:
  call void @fail()
  unreachable
publish:
  %new_index = load i32, ptr %new_key.at
  %new_key = add i32 %new_index, 1
  %outcome = cmpxchg ptr @key, i32 0, i32 %new_key acq_rel acquire
  %rival = extractvalue { i32, i1 } %outcome, 0
  %is_first = extractvalue { i32, i1 } %outcome, 1
  br i1 %is_first, label %register, label %withdraw
register:
  %registered = call i32 @atexit(ptr @unload)
  br label %ready
withdraw:
  %deleted = call i32 @pthread_key_delete(i32 %new_index)
  br label %ready
ready:
  %key = phi i32 [ %known, %entry ], [ %new_key, %register ], [ %rival, %withdraw ]
  %index = sub i32 %key, 1
  %heap = call ptr @map(i64 4096)
  %set = call i32 @pthread_setspecific(i32 %index, ptr %heap)
  ret ptr %heap
}

; Deletes the key, so that no thread calls `end_thread` once this code is gone. A later alloca makes a new one.
define internal void @unload() nounwind {
entry:
  %key = atomicrmw xchg ptr @key, i32 0 acq_rel
  %index = sub i32 %key, 1
  %heap = call ptr @pthread_getspecific(i32 %index)
  %deleted = call i32 @pthread_key_delete(i32 %index)
  %has_heap = icmp ne ptr %heap, null
  br i1 %has_heap, label %free, label %done
free:
  call void @free_heap(ptr %heap, i64 0, i64 0)
  br label %done
done:
  ret void
}

; By now every frame on the thread's own stack is gone, also after `pthread_exit`.
define internal void @end_thread(ptr %heap) nounwind {
entry:
  %attributes = alloca [16 x i64]
  %stack.at = alloca i64
  %size.at = alloca i64
  store i64 0, ptr %stack.at
  store i64 0, ptr %size.at
  %thread = call i64 @pthread_self()
  %error = call i32 @pthread_getattr_np(i64 %thread, ptr %attributes)
  %is_known = icmp eq i32 %error, 0
  br i1 %is_known, label %find_stack, label %free
find_stack:
  %got = call i32 @pthread_attr_getstack(ptr %attributes, ptr %stack.at, ptr %size.at)
  %destroyed = call i32 @pthread_attr_destroy(ptr %attributes)
  br label %free
free:
  %stack = load i64, ptr %stack.at
  %size = load i64, ptr %size.at
  call void @free_heap(ptr %heap, i64 %stack, i64 %size)
  ret void
}

; Unmaps each class that is out of use, and the heap if all are. A coroutine may go on with a block on another thread.
define internal void @free_heap(ptr %heap, i64 %dead, i64 %dead_size) noinline nounwind {
entry:
  br label %next_class
next_class:
  %log2 = phi i64 [ 0, %entry ], [ %next_log2, %class_done ]
  %used_before = phi i64 [ 0, %entry ], [ %used_so_far, %class_done ]
  %class = getelementptr %Heap, ptr %heap, i32 0, i32 1, i64 %log2
  %counts = call { i64, i64 } @sweep(ptr %class, i64 %dead, i64 %dead_size)
  %used = extractvalue { i64, i64 } %counts, 1
  %used_so_far = add i64 %used_before, %used
  %is_unused = icmp eq i64 %used, 0
  br i1 %is_unused, label %unmap, label %class_done
unmap:
  call void @unmap_class(ptr %class)
  br label %class_done
class_done:
  %next_log2 = add i64 %log2, 1
  %has_more = icmp ult i64 %next_log2, 64
  br i1 %has_more, label %next_class, label %swept
swept:
  %is_empty = icmp eq i64 %used_so_far, 0
  br i1 %is_empty, label %unmap_heap, label %done
unmap_heap:
  %unmapped = call i32 @munmap(ptr %heap, i64 4096)
  br label %done
done:
  ret void
}

; The block that starts a mapping was linked before the others in it, so the walk comes to it after them.
define internal void @unmap_class(ptr %class) alwaysinline nounwind {
entry:
  %first.at = getelementptr %Class, ptr %class, i32 0, i32 1
  %first = load ptr, ptr %first.at
  br label %test
test:
  %block = phi ptr [ %first, %entry ], [ %next, %look ], [ %next, %unmap ]
  %at_end = icmp eq ptr %block, null
  br i1 %at_end, label %done, label %look
look:
  %next.at = getelementptr %Block, ptr %block, i32 0, i32 4
  %next = load ptr, ptr %next.at
  %bytes.at = getelementptr %Block, ptr %block, i32 0, i32 5
  %bytes = load i64, ptr %bytes.at
  %starts_mapping = icmp ne i64 %bytes, 0
  br i1 %starts_mapping, label %unmap, label %test
unmap:
  %unmapped = call i32 @munmap(ptr %block, i64 %bytes)
  br label %test
done:
  ret void
}

declare i64 @llvm.ctlz.i64(i64, i1)
declare i64 @llvm.umax.i64(i64, i64)
declare i64 @llvm.umin.i64(i64, i64)

declare ptr @__errno_location() nounwind
declare void @abort() noreturn nounwind
declare i32 @atexit(ptr) nounwind
declare ptr @getauxval(i64) nounwind
declare ptr @mmap(ptr, i64, i32, i32, i32, i64) nounwind
declare i32 @munmap(ptr, i64) nounwind
declare i32 @pthread_attr_destroy(ptr) nounwind
declare i32 @pthread_attr_getstack(ptr, ptr, ptr) nounwind
declare i32 @pthread_getattr_np(i64, ptr) nounwind
declare ptr @pthread_getspecific(i32) nounwind
declare i32 @pthread_key_create(ptr, ptr) nounwind
declare i32 @pthread_key_delete(i32) nounwind
declare i64 @pthread_self() nounwind
declare i32 @pthread_setspecific(i32, ptr) nounwind
declare i64 @syscall(i64, ...) nounwind
declare i64 @write(i32, ptr, i64) nounwind
