// A qemu plugin for instructions.py. When the emulated program writes no bytes to file 99, the
// plugin writes there the number of instructions run so far. The program must have one thread.
#include <stdint.h>
#include <unistd.h>

// Debian does not package qemu's header, so these declare the few functions needed.
typedef void OnRun(unsigned cpu, void* data);
typedef void OnTranslation(uint64_t plugin, void* block);
typedef void OnSystemCall(uint64_t plugin, unsigned cpu, int64_t call, uint64_t, uint64_t,
                          uint64_t);
size_t qemu_plugin_tb_n_insns(const void* block);
void qemu_plugin_register_vcpu_tb_exec_cb(void* block, OnRun*, int flags, void* data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, OnTranslation*);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, OnSystemCall*);

enum { write_on_arm = 64, report_file = 99 };

int qemu_plugin_version = QEMU_MAJOR_VERSION < 9 ? 1 : 2;
static uint64_t instructions;

static void add_block(unsigned cpu, void* length) { instructions += (uintptr_t)length; }

static void watch_block(uint64_t plugin, void* block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, add_block, 0, (void*)qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t plugin, unsigned cpu, int64_t call, uint64_t file, uint64_t data,
                   uint64_t bytes) {
  if (call == write_on_arm && file == report_file && bytes == 0)
    write(report_file, &instructions, sizeof instructions);
}

int qemu_plugin_install(uint64_t plugin, const void* info, int argc, char** argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, watch_block);
  qemu_plugin_register_vcpu_syscall_cb(plugin, report);
  return 0;
}
