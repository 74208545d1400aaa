#define EMBED(symbol, file)                                                         \
  __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n.incbin \"" file \
          "\"\n.byte 0\n.popsection")

EMBED(gputap_report_script, "report.js");
EMBED(gputap_viewer_script, "viewer.js");
EMBED(gputap_page_style, "main.css");
