int next_number();

thread_local int elsewhere = next_number();
