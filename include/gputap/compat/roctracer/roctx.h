/* ROCTX, under the name that AMD gives its header. */
#include "../../roctx.h"
