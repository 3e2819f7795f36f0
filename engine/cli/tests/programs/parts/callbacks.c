// Native frames to put between those of a program.
static volatile int calls;

int native_call(int (*callback)(int), int argument) {
    int result = callback(argument);
    calls++;
    return result;
}
