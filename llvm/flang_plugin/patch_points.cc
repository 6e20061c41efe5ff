/// A pass plugin that does for flang what -fpatchable-function-entry=5 does for clang. It runs
/// after the optimiser, so the code is otherwise what it would have been.
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>

namespace
{

struct PatchPointsPass : llvm::PassInfoMixin<PatchPointsPass> {
	static llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &)
	{
		for (llvm::Function &function : module)
			if (!function.isDeclaration())
				function.addFnAttr("patchable-function-entry", "5");
		return llvm::PreservedAnalyses::all();
	}
};

void add_pass(llvm::ModulePassManager &passes, llvm::OptimizationLevel)
{
	passes.addPass(PatchPointsPass());
}

void register_pass(llvm::PassBuilder &builder)
{
	builder.registerOptimizerLastEPCallback(add_pass);
}

} // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo()
{
	return {LLVM_PLUGIN_API_VERSION, "hotseat", "1", register_pass};
}
