; The frame of `std::noop_coroutine`. It is never done, and neither resuming nor destroying it does anything.

@__hotlink_coroutine_noop = constant { ptr, ptr, i64 } { ptr @nothing, ptr @nothing, i64 0 }

define private void @nothing(ptr %frame) nounwind {
  ret void
}
