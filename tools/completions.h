/* Shell completions, printed from the option table. */
#pragma once

void completions_print_bash(void);
void completions_print_zsh(void);
void completions_print_fish(void);
