cmake_minimum_required(VERSION 3.16)
project(bricks C)
add_executable(bricks main.c game.c)
target_link_libraries(bricks m)
