#define THIS_UNIT(name) support_##name
#define OTHER_UNIT(name) main_##name
#include "mixed_unit.h"
