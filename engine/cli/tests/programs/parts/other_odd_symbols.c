int grown[1000], initialised_elsewhere = 5;

void fill(void) {
  for (int i = 0; i < 1000; i++) grown[i] = i;
}

int overridden(void) { return 2; }
