#include "inline_call.h"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/Transforms/Utils/Cloning.h>

bool inline_call(LLVMValueRef call, void (*on_call)(LLVMValueRef call, void *context),
		 void *context)
{
	auto *site = llvm::unwrap<llvm::CallBase>(call);
	llvm::Function *callee = site->getCalledFunction();
	if (!callee || !llvm::isInlineViable(*callee).isSuccess())
		return false;

	llvm::InlineFunctionInfo info;
	if (!llvm::InlineFunction(*site, info).isSuccess())
		return false;
	for (llvm::CallBase *copied : info.InlinedCallSites)
		on_call(llvm::wrap(copied), context);
	return true;
}
