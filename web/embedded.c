#define EMBED(symbol, file)                                                         \
  __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n.incbin \"" file \
          "\"\n.byte 0\n.popsection")

EMBED(gputap_report_script, "main.js");
EMBED(gputap_report_style, "main.css");
