// Writes a seccomp program, one rule after another.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>

#define ALLOW SECCOMP_RET_ALLOW
#define NOTIFY SECCOMP_RET_USER_NOTIF
#define FAIL(error) (SECCOMP_RET_ERRNO | (error))

#define LOW_HALF(index) offsetof(struct seccomp_data, args[index])
#define HIGH_HALF(index) (LOW_HALF(index) + sizeof(uint32_t))

void load(uint32_t offset);
void keep_bits(uint32_t mask);
void skip_if(uint32_t value, uint8_t instructions);
void skip_unless(uint32_t value, uint8_t instructions);
void answer(uint32_t action);
void answer_if(uint16_t comparison, uint32_t value, uint32_t action);
void answer_unless(uint32_t value, uint32_t action);

// Adds a rule for one system call. Other calls jump over its body, which must end in an answer.
void on_call(int number, void (*body)(void));

// Ends a rule by holding the call for the supervisor, unless it carries `channel_pass`.
void hold_unless_ours(void);

// Takes the program, and starts the next.
struct sock_fprog take_program(void);

// The rules that a sandbox needs when it shares the host's namespaces. They come first.
void add_shared_host_rules(void);
