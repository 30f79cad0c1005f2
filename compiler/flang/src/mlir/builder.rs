//! Adding operations to a block.

use super::ffi::*;

/// What it adds has the source location of the operation that it was created from.
#[derive(Clone, Copy)]
pub struct Builder {
    origin: Operation,
    block: Block,
    /// `None` at the block's end.
    next: Option<Operation>,
}

impl Builder {
    pub fn before(operation: Operation) -> Self {
        Self {
            origin: operation,
            block: operation.block(),
            next: Some(operation),
        }
    }

    pub fn after(operation: Operation) -> Self {
        Self {
            next: operation.next(),
            ..Self::before(operation)
        }
    }

    pub fn at_start(block: Block) -> Self {
        Self {
            next: mlirBlockGetFirstOperation(block).non_null(),
            ..Self::at_end(block)
        }
    }

    pub fn at_end(block: Block) -> Self {
        Self {
            origin: mlirBlockGetParentOperation(block),
            block,
            next: None,
        }
    }

    pub fn parse_type(self, text: &str) -> Type {
        self.origin.parse_type(text)
    }

    pub fn build(self, name: &str, operands: &[Value], result_types: &[Type]) -> Operation {
        self.build_with_regions(name, operands, result_types, 0)
    }

    /// The regions have no blocks.
    pub fn build_with_regions(
        self,
        name: &str,
        operands: &[Value],
        result_types: &[Type],
        region_count: usize,
    ) -> Operation {
        let regions = Vec::from_iter((0..region_count).map(|_| mlirRegionCreate()));
        let mut state = mlirOperationStateGet(name.into(), mlirOperationGetLocation(self.origin));
        // SAFETY: each list is passed with its length, and the state is consumed once, while `name` lives.
        self.insert(unsafe {
            mlirOperationStateAddOperands(&mut state, operands.len(), operands.as_ptr());
            mlirOperationStateAddResults(&mut state, result_types.len(), result_types.as_ptr());
            mlirOperationStateAddOwnedRegions(&mut state, regions.len(), regions.as_ptr());
            mlirOperationCreate(&mut state)
        })
    }

    /// For an operation that has several lists of operands.
    pub fn build_segmented(
        self,
        name: &str,
        segments: &[&[Value]],
        result_types: &[Type],
        region_count: usize,
    ) -> Operation {
        let operation = self.build_with_regions(name, &[], result_types, region_count);
        operation.set_segments(segments);
        operation
    }

    /// Inserts a deep copy, which has the same operands.
    pub fn build_copy(self, operation: Operation) -> Operation {
        self.insert(mlirOperationClone(operation))
    }

    pub fn move_operation(self, operation: Operation) {
        mlirOperationRemoveFromParent(operation);
        self.insert(operation);
    }

    fn insert(self, operation: Operation) -> Operation {
        match self.next {
            Some(next) => mlirBlockInsertOwnedOperationBefore(self.block, next, operation),
            None => mlirBlockAppendOwnedOperation(self.block, operation),
        }
        operation
    }
}
