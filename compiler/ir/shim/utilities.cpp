// LLVM's utilities that its C API lacks. src/shim.rs declares these for Rust.

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/IPO/Internalize.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

extern "C" {

Function *ompdevice_clone_function(Function *function) {
  ValueToValueMapTy map;
  return CloneFunction(function, map);
}

void ompdevice_substitute_values(Function *function, Value *const (*pairs)[2], size_t count) {
  ValueToValueMapTy map;
  for (auto &[from, to] : ArrayRef(pairs, count))
    map[from] = to;
  for (BasicBlock &block : *function)
    for (Instruction &instruction : block)
      RemapInstruction(&instruction, map, RF_IgnoreMissingLocals | RF_NoModuleLevelChanges);
}

// Erases `old`, whose body and uses move to the result.
Function *ompdevice_append_parameters(Function *old, Type *const *types, size_t count) {
  SmallVector<Type *> parameters(old->getFunctionType()->params());
  parameters.append(types, types + count);
  auto *signature = FunctionType::get(old->getReturnType(), parameters, old->isVarArg());
  Function *function = Function::Create(signature, old->getLinkage(), old->getAddressSpace());
  old->getParent()->getFunctionList().insert(old->getIterator(), function);
  function->copyAttributesFrom(old);
  function->setComdat(old->getComdat());
  function->copyMetadata(old, 0);
  function->takeName(old);
  function->splice(function->begin(), old);
  for (auto [from, to] : zip(old->args(), function->args()))
    from.replaceAllUsesWith(&to);
  old->replaceAllUsesWith(function);
  old->eraseFromParent();
  return function;
}

void ompdevice_delete_body(Function *function) { function->deleteBody(); }

bool ompdevice_is_interposable(GlobalValue *symbol) { return symbol->isInterposable(); }

void ompdevice_expand_constant_users(Constant *constant) {
  convertUsersOfConstantsToInstructions(constant);
}

void ompdevice_remove_dead_constant_users(Constant *constant) {
  constant->removeDeadConstantUsers();
}

void ompdevice_redeclare_memory_intrinsic(MemIntrinsic *call) {
  SmallVector<Type *> types = {call->getRawDest()->getType()};
  if (auto *copy = dyn_cast<MemTransferInst>(call))
    types.push_back(copy->getRawSource()->getType());
  types.push_back(call->getLength()->getType());
  call->setCalledFunction(
      Intrinsic::getOrInsertDeclaration(call->getModule(), call->getIntrinsicID(), types));
}

bool ompdevice_inline_call(CallBase *call) {
  InlineFunctionInfo info;
  return InlineFunction(*call, info, /*MergeAttributes=*/true, nullptr, /*InsertLifetime=*/false)
      .isSuccess();
}

BasicBlock *ompdevice_split_block(Instruction *first) {
  return first->getParent()->splitBasicBlock(first);
}

void ompdevice_replace_phi_predecessor(BasicBlock *block, BasicBlock *from, BasicBlock *to) {
  block->replacePhiUsesWith(from, to);
}

// Visits each loop before the loops inside it.
void ompdevice_visit_loops(Function *function, void *state,
                           void (*visit)(void *, BasicBlock *const *, size_t)) {
  DominatorTree dominators(*function);
  LoopInfo loops(dominators);
  for (Loop *loop : loops.getLoopsInPreorder())
    visit(state, loop->getBlocks().data(), loop->getNumBlocks());
}

Function *ompdevice_extract_blocks(BasicBlock *const *blocks, size_t count) {
  CodeExtractorAnalysisCache cache(*blocks[0]->getParent());
  return CodeExtractor(ArrayRef(blocks, count)).extractCodeRegion(cache);
}

// All the latches of one loop must keep the same node.
void ompdevice_remove_loop_hints(Function *function, const char *prefix, size_t length) {
  DenseMap<MDNode *, MDNode *> replacements;
  for (BasicBlock &block : *function)
    if (MDNode *loop = block.getTerminator()->getMetadata(LLVMContext::MD_loop)) {
      MDNode *&replacement = replacements[loop];
      if (!replacement)
        replacement = makePostTransformationMetadata(block.getContext(), loop,
                                                     StringRef(prefix, length), {});
      block.getTerminator()->setMetadata(LLVMContext::MD_loop, replacement);
    }
}

void ompdevice_add_constructor(Function *function) {
  appendToGlobalCtors(*function->getParent(), function, /*Priority=*/65535);
}

void ompdevice_lower_atomic_update(AtomicRMWInst *update) { lowerAtomicRMWInst(update); }

void ompdevice_lower_atomic_exchange(AtomicCmpXchgInst *exchange) {
  lowerAtomicCmpXchgInst(exchange);
}

bool ompdevice_may_read_memory(Instruction *instruction) { return instruction->mayReadFromMemory(); }

bool ompdevice_may_write_memory(Instruction *instruction) { return instruction->mayWriteToMemory(); }

bool ompdevice_is_speculatable(Instruction *instruction) {
  return isSafeToSpeculativelyExecute(instruction);
}

bool ompdevice_is_convergent(CallBase *call) { return call->isConvergent(); }

bool ompdevice_is_empty_assembly(CallBase *call) {
  auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand());
  return assembly && assembly->getAsmString().empty();
}

bool ompdevice_may_capture_argument(CallBase *call, unsigned index) {
  return !call->doesNotCapture(index);
}

bool ompdevice_may_write_argument(CallBase *call, unsigned index) {
  return !call->onlyReadsMemory(index) && !call->onlyReadsMemory();
}

bool ompdevice_is_by_value_argument(CallBase *call, unsigned index) {
  return call->isByValArgument(index);
}

Value *ompdevice_get_underlying_object(Value *pointer) { return getUnderlyingObject(pointer, 0); }

bool ompdevice_get_constant_offset(GetElementPtrInst *instruction, int64_t *offset) {
  const DataLayout &layout = instruction->getDataLayout();
  APInt bytes(layout.getIndexTypeSizeInBits(instruction->getType()), 0);
  bool is_constant = instruction->accumulateConstantOffset(layout, bytes);
  *offset = bytes.getSExtValue();
  return is_constant;
}

Value *ompdevice_strip_pointer_casts(Value *pointer) { return pointer->stripPointerCasts(); }

void ompdevice_emit_remark(const char *pass, Instruction *instruction, const char *text,
                           size_t length) {
  OptimizationRemark remark(pass, "Remark", instruction);
  if (remark.isEnabled())
    instruction->getContext().diagnose(remark << StringRef(text, length));
}

// Consumes `library`. What it lists in `llvm.used` keeps its linkage, as in clang.
bool ompdevice_link_needed(Module *module, Module *library) {
  auto internalize = [](Module &linked, const StringSet<> &names) {
    internalizeModule(linked, [&](const GlobalValue &it) { return !names.count(it.getName()); });
  };
  return !Linker::linkModules(*module, std::unique_ptr<Module>(library), Linker::LinkOnlyNeeded,
                              internalize);
}

void ompdevice_remove_from_used_lists(GlobalValue *symbol) {
  removeFromUsedLists(*symbol->getParent(), [=](Constant *entry) { return entry == symbol; });
}

// A compile unit's emission kind is immutable, so each unit is replaced.
void ompdevice_keep_only_line_directives(Module *module) {
  stripNonLineTableDebugInfo(*module);
  NamedMDNode *units = module->getNamedMetadata("llvm.dbg.cu");
  DebugInfoFinder finder;
  finder.processModule(*module);
  for (unsigned index = 0; units && index < units->getNumOperands(); index++) {
    auto *old = cast<DICompileUnit>(units->getOperand(index));
    auto *unit = DICompileUnit::getDistinct(
        module->getContext(), old->getSourceLanguage(), old->getFile(), old->getProducer(),
        old->isOptimized(), "", 0, "", DICompileUnit::DebugDirectivesOnly, nullptr, nullptr,
        nullptr, nullptr, nullptr, 0, false, false, DICompileUnit::DebugNameTableKind::None, false,
        "", "");
    units->setOperand(index, unit);
    for (DISubprogram *subprogram : finder.subprograms())
      if (subprogram->getUnit() == old)
        subprogram->replaceUnit(unit);
  }
}
}
