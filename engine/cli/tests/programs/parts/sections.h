struct command {
    const char *name;
    int (*run)(int);
    long calls;
};

#define COMMAND __attribute__((section("commands"), used)) struct command

extern struct command __start_commands[], __stop_commands[];
