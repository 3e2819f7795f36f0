//! A host with a moving garbage collector, which finds the references in JIT frames by their stack maps.
//!
//! The program builds a binary tree. To make a lost reference show, each allocation first moves every live node.

use std::error::Error;
use std::ptr::null_mut;

use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use hotlink::Engine;
use hotlink::clif::codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature, Value, types::I64};
use hotlink::clif::module::{FuncId, Linkage, Module, default_libcall_names};
use hotlink::clif::{JITBuilder, JITModule};

const DEPTH: u32 = 7;
const CAPACITY: usize = 1 << DEPTH;

#[repr(C)]
struct Node {
    children: [*mut Node; 2],
    moved_to: *mut Node,
}

/// What a frame pointer points at, on x86-64 and on aarch64. All JIT functions keep one.
#[repr(C)]
struct Frame {
    caller: *mut Frame,
    return_address: usize,
}

struct Heap<'a> {
    engine: &'a Engine,
    nodes: Vec<Node>,
    roots_moved: usize,
}

impl Heap<'_> {
    /// What JIT code calls for a new node.
    unsafe extern "C" fn allocate(heap: &mut Heap<'_>, frame: *mut Frame) -> *mut Node {
        // SAFETY: the frame is that of `new_node`, which JIT code called.
        unsafe { heap.collect(frame) };
        heap.push([null_mut(); 2])
    }

    fn push(&mut self, children: [*mut Node; 2]) -> *mut Node {
        assert!(self.nodes.len() < CAPACITY, "the heap is full");
        self.nodes.push(Node { children, moved_to: null_mut() });
        self.nodes.as_mut_ptr().wrapping_add(self.nodes.len() - 1)
    }

    /// Moves all that the JIT frames above `frame` refer to, and tells them where it is now.
    unsafe fn collect(&mut self, mut frame: *mut Frame) {
        let _old_nodes = std::mem::replace(&mut self.nodes, Vec::with_capacity(CAPACITY));
        // SAFETY: while return addresses are in JIT code, the chain of frames holds and their stack maps are exact.
        unsafe {
            while let Some(call) = self.engine.locate((*frame).return_address) {
                frame = (*frame).caller;
                let Some(map) = call.stack_map() else { continue };
                let stack_pointer = frame.byte_sub(map.frame_size as usize);
                for &(_, offset) in &map.entries {
                    let root = stack_pointer.byte_add(offset as usize).cast::<*mut Node>();
                    *root = self.evacuate(*root);
                    self.roots_moved += 1;
                }
            }
        }
    }

    unsafe fn evacuate(&mut self, node: *mut Node) -> *mut Node {
        // SAFETY: a reference is null, or points at one of the old nodes.
        unsafe {
            let Some(node) = node.as_mut() else { return node };
            if node.moved_to.is_null() {
                let children = node.children.map(|child| self.evacuate(child));
                node.moved_to = self.push(children);
            }
            node.moved_to
        }
    }
}

/// `fn new_node(heap) = allocate(heap, frame_pointer())`, which gives the collector a frame to start from.
fn new_node(module: &mut JITModule) -> Result<FuncId, Box<dyn Error>> {
    let allocate = module.declare_function("allocate", Linkage::Import, &words(module, 2))?;
    define(module, "new_node", 1, |module, builder, _, params| {
        let frame = builder.ins().get_frame_pointer(I64);
        let node = call(module, builder, allocate, &[params[0], frame]);
        builder.ins().return_(&[node]);
    })
}

/// `fn tree(heap, depth) = if depth == 0 then null else Node(tree(heap, depth - 1), tree(heap, depth - 1))`
fn tree(module: &mut JITModule, new_node: FuncId) -> Result<FuncId, Box<dyn Error>> {
    define(module, "tree", 2, |module, builder, tree, params| {
        let (heap, depth) = (params[0], params[1]);
        let [branch, leaf] = [(); 2].map(|()| builder.create_block());
        builder.ins().brif(depth, branch, &[], leaf, &[]);

        builder.switch_to_block(leaf);
        let null = builder.ins().iconst(I64, 0);
        builder.ins().return_(&[null]);

        builder.switch_to_block(branch);
        let below = builder.ins().iadd_imm_s(depth, -1);
        let children = [(); 2].map(|()| call(module, builder, tree, &[heap, below]));
        let node = call(module, builder, new_node, &[heap]);
        for (child, offset) in children.into_iter().zip([0, 8]) {
            builder.declare_value_needs_stack_map(child);
            builder.ins().store(MemFlagsData::trusted(), child, node, offset);
        }
        builder.ins().return_(&[node]);
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let engine = Engine::new();
    engine.define_address("allocate", Heap::allocate as *const _)?;
    let mut module = JITModule::in_library(JITBuilder::new(default_libcall_names())?, &engine)?;
    let new_node = new_node(&mut module)?;
    let tree = tree(&mut module, new_node)?;
    module.finalize_definitions()?;

    let mut heap = Heap { engine: &engine, nodes: Vec::new(), roots_moved: 0 };
    // SAFETY: the program uses only this heap.
    let root =
        unsafe { module.function::<fn(*mut (), u64) -> *mut Node>(tree)?.call((&raw mut heap).cast(), DEPTH.into())? };
    let nodes = count(&heap.nodes, root);
    println!("a tree of {nodes} nodes, after {} references on the stack were moved", heap.roots_moved);
    assert_eq!(nodes, (1 << DEPTH) - 1);
    Ok(())
}

/// Counts only what is among `nodes`, so a stale reference makes the tree smaller.
fn count(nodes: &[Node], root: *mut Node) -> usize {
    let node = nodes.iter().find(|&node| std::ptr::eq(node, root));
    node.map_or(0, |node| 1 + node.children.iter().map(|&child| count(nodes, child)).sum::<usize>())
}

/// Defines a function from words to a word. `body` gets the function's own id and its parameters.
fn define(
    module: &mut JITModule,
    name: &str,
    params: usize,
    body: impl FnOnce(&mut JITModule, &mut FunctionBuilder<'_>, FuncId, &[Value]),
) -> Result<FuncId, Box<dyn Error>> {
    let (mut context, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature = words(module, params);
    let id = module.declare_function(name, Linkage::Local, &context.func.signature)?;
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = builder.create_block();
    let params: Vec<_> = (0..params).map(|_| builder.append_block_param(entry, I64)).collect();
    builder.switch_to_block(entry);
    body(module, &mut builder, id, &params);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());
    module.define_function(id, &mut context)?;
    Ok(id)
}

fn words(module: &JITModule, params: usize) -> Signature {
    Signature { params: vec![AbiParam::new(I64); params], returns: vec![AbiParam::new(I64)], ..module.make_signature() }
}

fn call(module: &mut JITModule, builder: &mut FunctionBuilder<'_>, callee: FuncId, arguments: &[Value]) -> Value {
    let callee = module.declare_func_in_func(callee, builder.func);
    let call = builder.ins().call(callee, arguments);
    builder.inst_results(call)[0]
}
