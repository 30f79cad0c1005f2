// Connects Rust callbacks to LLVM's pass pipelines. src/pipeline.rs declares these for Rust.

#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace {

// `ExtensionPoint` in src/pipeline.rs.
enum ExtensionPoint { PipelineStart, LinkEarly, LinkLast, BeforeLdsLowering };

// Returns whether OpenMPOpt is to be skipped from now on.
using Callback = bool (*)(Module *, ExtensionPoint, unsigned level);

struct RustPass : PassInfoMixin<RustPass> {
  Callback callback;
  ExtensionPoint point;
  unsigned level;
  std::shared_ptr<bool> skips_openmp_opt;

  static StringRef name() { return "ompdevice"; }
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    *skips_openmp_opt |= callback(&module, point, level);
    return PreservedAnalyses::none();
  }
};

unsigned get_digit(OptimizationLevel level) {
#if LLVM_VERSION_MAJOR >= 23
  return static_cast<unsigned>(level);
#else
  return level.getSpeedupLevel();
#endif
}

bool is_openmp_opt(StringRef pass) { return pass.starts_with("OpenMPOpt"); }

Target original_target;
bool (*is_feature_kept)(const char *, size_t);
void (*on_machine_created)(TargetMachine *);

TargetMachine *create_filtered_machine(const Target &, const Triple &triple, StringRef cpu,
                                       StringRef features, const TargetOptions &options,
                                       std::optional<Reloc::Model> relocation,
                                       std::optional<CodeModel::Model> code_model,
                                       CodeGenOptLevel level, bool is_jit) {
  SmallVector<StringRef> kept(split(features, ','));
  erase_if(kept, [](StringRef it) { return !is_feature_kept(it.data(), it.size()); });
  TargetMachine *machine = original_target.createTargetMachine(
      triple, cpu, join(kept, ","), options, relocation, code_model, level, is_jit);
  on_machine_created(machine);
  return machine;
}

} // namespace

extern "C" {

void ompdevice_register_callback(PassBuilder *builder, Callback callback) {
  auto skips = std::make_shared<bool>(false);
  auto add_at = [=](ExtensionPoint point) {
    return [=](ModulePassManager &passes, OptimizationLevel level) {
      passes.addPass(RustPass{{}, callback, point, get_digit(level), skips});
    };
  };
  builder->registerPipelineStartEPCallback(add_at(PipelineStart));
  builder->registerFullLinkTimeOptimizationEarlyEPCallback(add_at(LinkEarly));
  builder->registerFullLinkTimeOptimizationLastEPCallback(add_at(LinkLast));
  if (auto *instrumentation = builder->getPassInstrumentationCallbacks()) {
    instrumentation->registerShouldRunOptionalPassCallback(
        [=](StringRef pass, Any) { return !(*skips && is_openmp_opt(pass)); });
    instrumentation->registerBeforeNonSkippedPassCallback([=](StringRef pass, Any unit) {
      if (pass == "AMDGPULowerModuleLDSPass")
        callback(const_cast<Module *>(any_cast<const Module *>(unit)), BeforeLdsLowering, 0);
    });
  }
}

// Unlike LLVMRunPasses, this skips OpenMPOpt, and does not skip `optnone` functions.
LLVMErrorRef ompdevice_run_passes(Module *module, Function *function, const char *text,
                                  size_t length, TargetMachine *machine) {
  PassInstrumentationCallbacks instrumentation;
  instrumentation.registerShouldRunOptionalPassCallback(
      [](StringRef pass, Any) { return !is_openmp_opt(pass); });
  PassBuilder builder(machine, PipelineTuningOptions(), std::nullopt, &instrumentation);
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  auto run = [&](auto passes, auto &unit, auto &analyses) {
    Error error = builder.parsePassPipeline(passes, StringRef(text, length));
    if (!error)
      passes.run(unit, analyses);
    return wrap(std::move(error));
  };
  return function ? run(FunctionPassManager(), *function, functions)
                  : run(ModulePassManager(), *module, modules);
}

void ompdevice_intercept_target_machines(const char *triple, bool (*is_kept)(const char *, size_t),
                                         void (*on_created)(TargetMachine *)) {
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(Triple(triple), error);
  if (!target || is_feature_kept)
    return;
  original_target = *target;
  is_feature_kept = is_kept;
  on_machine_created = on_created;
  TargetRegistry::RegisterTargetMachine(const_cast<Target &>(*target), create_filtered_machine);
}

void ompdevice_set_machine_triple(TargetMachine *machine, const char *triple) {
  const_cast<Triple &>(machine->getTargetTriple()) = Triple(triple);
}

void ompdevice_write_stream(raw_pwrite_stream *stream, const char *bytes, size_t length) {
  stream->write(bytes, length);
}
}
