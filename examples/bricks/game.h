// What lasts from frame to frame, and so through a reload. Add a field, and `watch` offers a restart.
#pragma once

enum { WIDTH = 48, HEIGHT = 16, BRICK_WIDTH = 4, BRICK_ROWS = 4 };

struct game {
  float x, y;   // The ball.
  float dx, dy; // Its direction.
  float paddle;
  int score;
  int is_steered; // Until the first key, the game plays itself.
  char is_broken[BRICK_ROWS][WIDTH / BRICK_WIDTH];
};

extern struct game game;

void steer(int key);
void advance(void);
void draw(void);
