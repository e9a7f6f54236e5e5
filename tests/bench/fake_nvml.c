/* A stand-in for NVIDIA's library. GPU N is the file $FAKE_GPUS/N: "MiB percent reasons [pid [pid]]". */
#include <stdio.h>
#include <stdlib.h>

typedef unsigned long long u64;
struct state { u64 mib, reasons; unsigned percent, pids[2], count; };
struct process { unsigned pid; u64 memory; unsigned gpu_instance, compute_instance; };

static int load(long handle, struct state *s) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%ld", getenv("FAKE_GPUS"), handle - 1);
    FILE *file = fopen(path, "r");
    if (!file) return 15; /* NVML_ERROR_GPU_IS_LOST */
    s->count = fscanf(file, "%llu %u %llu %u %u", &s->mib, &s->percent, &s->reasons, s->pids, s->pids + 1) - 3;
    return fclose(file);
}
#define LOAD struct state s; if (load(h, &s)) return 15

static int error_in(const char *variable) { return getenv(variable) ? atoi(getenv(variable)) : 0; }

int nvmlInitWithFlags(unsigned flags) { return error_in("FAKE_INIT_ERROR"); }
int nvmlSystemGetDriverVersion(char *out, unsigned size) { snprintf(out, size, "580.65"); return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *handle) {
    *handle = index + 1;
    return error_in(index ? "FAKE_GPU1_ERROR" : "FAKE_GPU0_ERROR");
}
int nvmlDeviceGetUUID(long h, char *out, unsigned size) { snprintf(out, size, "GPU-abc%ld-00", h - 1); return 0; }
int nvmlDeviceGetName(long h, char *out, unsigned size) { snprintf(out, size, "Stand-in"); return 0; }
int nvmlDeviceGetMemoryInfo(long h, u64 *out) { LOAD; out[0] = 81920ull << 20; out[2] = s.mib << 20; return 0; }
int nvmlDeviceGetUtilizationRates(long h, unsigned *out) { LOAD; *out = s.percent; return 0; }
int nvmlDeviceGetPowerUsage(long h, unsigned *out) { LOAD; *out = 70000 + 6000 * s.percent; return 0; }
int nvmlDeviceGetClockInfo(long h, unsigned kind, unsigned *out) { *out = 1980; return kind == 1 ? 0 : 3; }

/* As from CUDA 14, the query has only its newer name. */
int nvmlDeviceGetCurrentClocksEventReasons(long h, u64 *out) { LOAD; *out = s.reasons; return 0; }

int nvmlDeviceGetComputeRunningProcesses_v3(long h, unsigned *count, struct process *out) {
    LOAD;
    *count = s.count;
    if (s.count && !out) return 7; /* NVML_ERROR_INSUFFICIENT_SIZE */
    for (unsigned i = 0; i < s.count; i++) out[i].pid = s.pids[i];
    /* Tells a benchmark that the GPU has been looked at while it was in use. */
    char path[4096];
    snprintf(path, sizeof path, "%s/seen", getenv("FAKE_GPUS"));
    if (s.count) { FILE *file = fopen(path, "a"); fputs("\n", file); fclose(file); }
    return 0;
}
