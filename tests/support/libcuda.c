// Enough of the CUDA driver for IREE to list one card. It can run nothing.
// CARD is its compute capability, as in 90. Without CARD, cuInit finds no device.
#include <stdlib.h>
#include <string.h>

enum { NO_DEVICE = 100, NOT_SUPPORTED = 801, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

static int refuse(void) { return NOT_SUPPORTED; }
static int init(unsigned flags) { return getenv("CARD") ? 0 : NO_DEVICE; }
static int count(int *cards) { *cards = 1; return 0; }
static int get(int *card, int ordinal) { *card = 0; return 0; }
static int name(char *text, int size, int card) { strncpy(text, "Stand-in", size); return 0; }
static int uuid(char *bytes, int card) { memset(bytes, 1, 16); return 0; }
static int version(int *number) { *number = 13000; return 0; }

static int error_text(int error, const char **text) {
  *text = error == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : "CUDA_ERROR_NOT_SUPPORTED";
  return 0;
}

static int attribute(int *value, int which, int card) {
  int capability = atoi(getenv("CARD"));
  *value = which == CAPABILITY_MAJOR ? capability / 10
         : which == CAPABILITY_MINOR ? capability % 10 : 1;
  return 0;
}

int cuGetProcAddress(const char *symbol, void **function, int wanted, unsigned long long flags) {
  static const struct { const char *symbol; void *function; } known[] = {
      {"cuInit", init}, {"cuDeviceGetCount", count}, {"cuDeviceGet", get},
      {"cuDeviceGetName", name}, {"cuDeviceGetUuid", uuid}, {"cuDriverGetVersion", version},
      {"cuGetErrorName", error_text}, {"cuGetErrorString", error_text},
      {"cuDeviceGetAttribute", attribute}, {"cuGetProcAddress", cuGetProcAddress},
  };
  *function = refuse;
  for (size_t n = 0; n < sizeof known / sizeof *known; n++)
    if (!strcmp(symbol, known[n].symbol)) *function = known[n].function;
  return 0;
}
