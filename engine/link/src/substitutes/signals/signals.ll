; Stand-ins for the C library's functions that install a signal handler. Each has the handler prepared first.

@__hotlink_linker = external global i8

declare void @__hotlink_prepare_handler(ptr, i32, ptr) nounwind
declare ptr @signal(i32, ptr) nounwind
declare ptr @sysv_signal(i32, ptr) nounwind
declare ptr @sigset(i32, ptr) nounwind
declare i32 @sigaction(i32, ptr, ptr) nounwind

define ptr @__hotlink_install_signal(i32 %number, ptr %handler) noinline optnone nounwind {
  call void @__hotlink_prepare_handler(ptr @__hotlink_linker, i32 %number, ptr %handler)
  %old = call ptr @signal(i32 %number, ptr %handler)
  ret ptr %old
}

define ptr @__hotlink_install_sysv_signal(i32 %number, ptr %handler) noinline optnone nounwind {
  call void @__hotlink_prepare_handler(ptr @__hotlink_linker, i32 %number, ptr %handler)
  %old = call ptr @sysv_signal(i32 %number, ptr %handler)
  ret ptr %old
}

define ptr @__hotlink_install_sigset(i32 %number, ptr %handler) noinline optnone nounwind {
  call void @__hotlink_prepare_handler(ptr @__hotlink_linker, i32 %number, ptr %handler)
  %old = call ptr @sigset(i32 %number, ptr %handler)
  ret ptr %old
}

; The handler is the first field of a `struct sigaction`.
define i32 @__hotlink_install_sigaction(i32 %number, ptr %action, ptr %old) noinline optnone nounwind {
entry:
  %only_asks = icmp eq ptr %action, null
  br i1 %only_asks, label %install, label %prepare
prepare:
  %handler = load ptr, ptr %action
  call void @__hotlink_prepare_handler(ptr @__hotlink_linker, i32 %number, ptr %handler)
  br label %install
install:
  %status = call i32 @sigaction(i32 %number, ptr %action, ptr %old)
  ret i32 %status
}
