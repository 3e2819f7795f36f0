; Fills the table for type tests before any constructor of the program runs.

; an address, an offset from it, the key of the type that is there
%Member = type { i64, i64, i64 }
; the number of members, the shift, the size of a window, the number of slots, the members
%List = type { i64, i64, i64, i64, [0 x %Member] }
; the multiplier, the shift, the slots
%Table = type { i64, i64, [0 x i64] }

; The linker gives these two their sizes, and the first its contents.
@__hotlink_members_list = global %List zeroinitializer
@__hotlink_members_table = global %Table zeroinitializer
@__hotlink_members = global ptr @__hotlink_members_table

@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 0, ptr @fill, ptr null }]

; Tries one multiplier after another, until every fingerprint fits its window. The first nearly always does.
define internal void @fill() noinline nounwind optnone {
entry:
  %count = load i64, ptr @__hotlink_members_list
  %shift = load i64, ptr getelementptr (%List, ptr @__hotlink_members_list, i32 0, i32 1)
  %window = load i64, ptr getelementptr (%List, ptr @__hotlink_members_list, i32 0, i32 2)
  %slots = load i64, ptr getelementptr (%List, ptr @__hotlink_members_list, i32 0, i32 3)
  %bytes = shl i64 %slots, 3
  %first = getelementptr %Table, ptr @__hotlink_members_table, i32 0, i32 2
  store i64 %shift, ptr getelementptr (%Table, ptr @__hotlink_members_table, i32 0, i32 1)
  br label %attempt
attempt:
  %earlier = phi i64 [ 1, %entry ], [ %multiplier, %crowded ]
  %multiplier = mul i64 %earlier, u0x9e3779b97f4a7c15
  store i64 %multiplier, ptr @__hotlink_members_table
  call void @llvm.memset.p0.i64(ptr %first, i8 0, i64 %bytes, i1 false)
  br label %test
test:
  %number = phi i64 [ 0, %attempt ], [ %next, %member ], [ %next, %take ]
  %is_done = icmp eq i64 %number, %count
  br i1 %is_done, label %done, label %member
member:
  %next = add i64 %number, 1
  %address.at = getelementptr %List, ptr @__hotlink_members_list, i32 0, i32 4, i64 %number
  %offset.at = getelementptr %Member, ptr %address.at, i32 0, i32 1
  %key.at = getelementptr %Member, ptr %address.at, i32 0, i32 2
  %address = load i64, ptr %address.at
  %offset = load i64, ptr %offset.at
  %key = load i64, ptr %key.at
  %place = add i64 %address, %offset
  %fingerprint = xor i64 %place, %key
  %product = mul i64 %fingerprint, %multiplier
  %home = lshr i64 %product, %shift
  %end = add i64 %home, %window
  %is_missing = icmp eq i64 %address, 0
  br i1 %is_missing, label %test, label %probe
probe:
  %index = phi i64 [ %home, %member ], [ %further, %taken ]
  %slot = getelementptr i64, ptr %first, i64 %index
  %held = load i64, ptr %slot
  %is_free = icmp eq i64 %held, 0
  %is_same = icmp eq i64 %held, %fingerprint
  %will_do = or i1 %is_free, %is_same
  br i1 %will_do, label %take, label %taken
take:
  store i64 %fingerprint, ptr %slot
  br label %test
taken:
  %further = add i64 %index, 1
  %is_full = icmp eq i64 %further, %end
  br i1 %is_full, label %crowded, label %probe
crowded:
  br label %attempt
done:
  ret void
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
