// A game to edit while it runs. It knows nothing of Hotlink.
//
//   hotlink watch examples/bricks/*.c
//
// Without a terminal it plays by itself for a while, and prints the last frame.
#include "game.h"

#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

static volatile sig_atomic_t is_over;

static void interrupt(int signal) { is_over = signal; }

static void play_frame(void) {
  char key;
  while (read(STDIN_FILENO, &key, 1) == 1) {
    is_over |= key == 'q';
    steer(key);
  }
  advance();
  // The cursor goes back beneath the field, which is where the messages about reloads appear.
  fputs("\0337\033[H", stdout);
  draw();
  fputs("\0338", stdout);
  fflush(stdout);
  usleep(33000);
}

int main(void) {
  struct termios normal;
  if (tcgetattr(STDIN_FILENO, &normal) != 0) {
    for (int frame = 0; frame < 2000; frame++) advance();
    draw();
    return 0;
  }
  struct termios immediate = normal;
  immediate.c_lflag &= ~(ICANON | ECHO);
  immediate.c_cc[VMIN] = immediate.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &immediate);
  signal(SIGINT, interrupt);
  setvbuf(stdout, NULL, _IOFBF, 0);
  printf("\033[2J\033[%dH", HEIGHT + 3);
  while (!is_over) play_frame();
  tcsetattr(STDIN_FILENO, TCSANOW, &normal);
}
