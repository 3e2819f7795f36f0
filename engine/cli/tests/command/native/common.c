int common[400];
extern __thread int local;

int grow(void) { return (common[0] = 9) + (common[399] = local++); }
