/* AMD splits its interface over several headers. Here it is all in one. */
#include "roctracer.h"
