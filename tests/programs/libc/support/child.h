// Runs one case of this program in a child process, and captures its exit status and output.
#pragma once

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

typedef struct {
  // The exit status, or 128 plus the signal number.
  int status;
  char *output, *errors;
} ChildResult;

static char *read_file(FILE *file) {
  fseek(file, 0, SEEK_END);
  size_t length = ftell(file);
  char *string = (char *)calloc(length + 1, 1);
  rewind(file);
  if (fread(string, 1, length, file) != length)
    abort();
  fclose(file);
  return string;
}

// The child's `argv[1]` is `name`.
static ChildResult run_child(const char *name) {
  struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  FILE *output = tmpfile(), *errors = tmpfile();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(output), 1);
  posix_spawn_file_actions_adddup2(&actions, fileno(errors), 2);
  char *arguments[] = {(char *)"child", (char *)name, NULL};
  pid_t child;
  int status;
  if (posix_spawn(&child, "/proc/self/exe", &actions, NULL, arguments, environ) ||
      waitpid(child, &status, 0) != child)
    abort();
  status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  ChildResult result = {status, read_file(output), read_file(errors)};
  return result;
}

static int count_occurrences(const char *string, const char *pattern) {
  int count = 0;
  for (; (string = strstr(string, pattern)); string++)
    count++;
  return count;
}

// If `condition` is false, prints `result` and returns 1.
static int check_child_result(int condition, const char *name, ChildResult result) {
  if (!condition)
    printf("%s: status %d\n%s%s", name, result.status, result.output, result.errors);
  return !condition;
}

// Returns 0 if case `name` exits with a nonzero status and prints `message` once, and 1 otherwise.
static int expect_abort(const char *name, const char *message) {
  ChildResult result = run_child(name);
  return check_child_result(result.status && count_occurrences(result.errors, message) == 1, name,
                            result);
}
