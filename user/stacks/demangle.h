/* C++ and Rust symbols as their authors wrote them, without parameters or hashes. */
#pragma once

#define MAX_NAME 2048

/* Writes the readable form of `symbol`, or else the symbol without its version. Both may be cut. */
void demangle(const char *symbol, char name[MAX_NAME]);
