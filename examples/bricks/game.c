// The rules and the looks. Change anything here and save: the ball, the bricks and the score stay as they are.
#include "game.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const float speed = 0.35f;
static const float paddle_reach = 4;
static const char ball[] = "o";
static const int row_colours[BRICK_ROWS] = {31, 33, 32, 36};

struct game game = {.x = WIDTH / 2, .y = HEIGHT - 3, .dx = 1, .dy = -1, .paddle = WIDTH / 2};

void steer(int key) {
  int step = key == 'a' ? -3 : key == 'd' ? 3 : 0;
  game.is_steered |= step != 0;
  game.paddle = fminf(fmaxf(game.paddle + step, 0), WIDTH - 1);
}

// The bricks begin in the second row of the field.
static int has_brick(int column, int row) {
  return row >= 1 && row <= BRICK_ROWS && !game.is_broken[row - 1][column / BRICK_WIDTH];
}

static void hit_brick(int column, int row) {
  game.is_broken[row - 1][column / BRICK_WIDTH] = 1;
  game.score += 10;
  game.dy = -game.dy;
  if (!memchr(game.is_broken, 0, sizeof game.is_broken)) memset(game.is_broken, 0, sizeof game.is_broken);
}

static void reach_bottom(void) {
  float offset = (game.x - game.paddle) / paddle_reach;
  if (fabsf(offset) <= 1) {
    game.dx = 2 * offset;
  } else {
    game.score -= 50;
    game.x = game.paddle;
  }
  game.dy = -1;
}

void advance(void) {
  game.x = fminf(fmaxf(game.x + game.dx * speed * 2, 0), WIDTH - 1);
  game.y = fminf(fmaxf(game.y + game.dy * speed, 0), HEIGHT - 2);
  if (!game.is_steered) game.paddle += (game.x - game.paddle) / 3;
  if (game.x == 0 || game.x == WIDTH - 1) game.dx = -game.dx;
  if (game.y == 0) game.dy = 1;
  if (game.y == HEIGHT - 2) reach_bottom();
  if (has_brick(game.x, game.y)) hit_brick(game.x, game.y);
}

static void draw_cell(int column, int row) {
  if (column == (int)game.x && row == (int)game.y) {
    fputs(ball, stdout);
  } else if (has_brick(column, row)) {
    printf("\033[%dm%c\033[m", row_colours[row - 1], "[==]"[column % BRICK_WIDTH]);
  } else {
    putchar(row == HEIGHT - 1 && fabsf(column - game.paddle) <= paddle_reach ? '=' : ' ');
  }
}

void draw(void) {
  printf("score %d    a and d steer, q quits\033[K\n", game.score);
  for (int row = 0; row < HEIGHT; row++) {
    putchar('|');
    for (int column = 0; column < WIDTH; column++) draw_cell(column, row);
    puts("|\033[K");
  }
}
