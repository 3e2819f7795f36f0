_Thread_local int native_counter = 40;

int *native_counter_address(void) { return &native_counter; }
