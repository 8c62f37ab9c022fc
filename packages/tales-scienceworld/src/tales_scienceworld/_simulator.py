"""What all the games in one JVM share, and how each is kept from the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from tales.errors import EngineError
from tales_jvm.bridge import JavaObject, Jvm
from tales_scienceworld._catalogue import FAMILIES, FAMILY_OF, Family


@dataclass
class Globals:
    """One game's copy of the engine's global variables."""

    random: JavaObject
    last_id: int = 0
    simplifications: str = ""


class Simulator:
    def __init__(self, jvm: Jvm) -> None:
        self.jvm = jvm
        self._random = jvm.singleton("scala.util.Random")
        self._generator = jvm.private_field("scala.util.Random", "self")
        self._universe = jvm.private_field("scienceworld.runtime.AgentInterface", "universe")
        self._arrays = jvm.singleton("scala.collection.mutable.WrappedArray")
        self._ids = jvm.singleton("util.UniqueIdentifier")
        self._simplifier = jvm.singleton("main.scala.scienceworld.runtime.SimplifierProcessor")
        self._houses = jvm.singleton("scienceworld.environments.EnvironmentMaker")
        self._simplifications = ""
        self._in_place: Globals | None = None
        self._generator_before = lru_cache(maxsize=256)(self._register_earlier)
        self.class_name = self._function("className", "()Ljava/lang/String;")
        self.uuid = self._function("uuid", "()J")
        self.shown_name = self._function("getDescriptName", "(Ljava/lang/String;)Ljava/lang/String;", "")
        with self.using(self.new_globals()):
            self._console = jvm.new("scienceworld.runtime.pythonapi.PythonInterface")

    def new_globals(self, simplifications: str = "", last_id: int = 0) -> Globals:
        return Globals(self.jvm.new("java.util.Random", 0), last_id, simplifications)

    @contextmanager
    def using(self, state: Globals) -> Iterator[None]:
        """Have one game's globals in the engine for a `with` block. They stay until another's come."""
        with self.jvm.lock:
            if state is not self._in_place:
                previous, self._in_place = self._in_place, None
                if previous:
                    previous.last_id = self._ids.call("count")
                self._generator.queue("set", self._random, state.random)
                self._ids.queue("count_$eq", state.last_id)
                if state.simplifications != self._simplifications:
                    self._simplifier.call("parseSimplificationStr", state.simplifications)
                    self._simplifications = state.simplifications
                self._in_place = state
            yield

    @contextmanager
    def without_effect(self, state: Globals) -> Iterator[None]:
        """As `using`, but what the block draws or numbers is forgotten."""
        with self.using(state), self.using(self.new_globals(state.simplifications, self._ids.call("count"))):
            yield

    def apply(self, function: JavaObject, things: JavaObject) -> list[str]:
        """One of our functions of each object in a Scala collection, as text. Java runs the loop."""
        return str(things.call("iterator").call("map", function).call("mkString", "\n")).splitlines()

    def build(self, task: str, variation: int) -> JavaObject:
        """The `AgentInterface` that the engine's `load` would make. Call it while `using` globals."""
        maker = self._register(task, variation)
        self._random.queue("setSeed", variation)
        house = self._houses.call("mkKitchenEnvironment", variation)
        universe, agent = house.call("_1"), house.call("_2")
        setup = maker.call("doTaskSetup", task, variation, universe, agent)
        if error := setup.call("_2"):
            raise EngineError(error)
        return self.jvm.new(
            "scienceworld.runtime.AgentInterface",
            universe,
            agent,
            setup.get("_1", "get"),
            self._simplifications,
        )

    def console(self, interface: JavaObject) -> JavaObject:
        """The engine's own front end to a game. It is slow, so it is kept for what only it can do."""
        self._console.call("agent_$eq", self.jvm.new("scala.Some", interface.call("agent")))
        self._console.call("agentInterface_$eq", self.jvm.new("scala.Some", interface))
        return self._console

    def valid_actions(self, interface: JavaObject, universe: JavaObject, stand_in: JavaObject) -> list[str]:
        """The engine's list, unsorted, as it is while `stand_in` takes the place of the game's `universe`."""
        self._universe.call("set", interface, stand_in)
        try:
            actions = interface.call("getValidActionObjectCombinations")
        finally:
            self._universe.call("set", interface, universe)
        return str(self._arrays.call("make", actions).call("mkString", "\n")).splitlines()

    def _function(self, method: str, descriptor: str, *args: object) -> JavaObject:
        """A Scala function that calls this method of an object of the world."""
        jvm, invoke = self.jvm, "java.lang.invoke"
        owner, function = (
            jvm.static("java.lang.Class", "forName", name)
            for name in ("scienceworld.struct.EnvObject", "scala.Function1")
        )
        signature = jvm.static(f"{invoke}.MethodType", "fromMethodDescriptorString", descriptor, None)
        handle = jvm.static(f"{invoke}.MethodHandles", "publicLookup").call(
            "findVirtual", owner, method, signature
        )
        arguments = jvm.new("java.util.ArrayList")
        for arg in args:
            arguments.call("add", arg)
        handle = jvm.static(
            f"{invoke}.MethodHandles", "insertArguments", handle, 1, arguments.call("toArray")
        )
        made: JavaObject = jvm.static(
            f"{invoke}.MethodHandleProxies", "asInterfaceInstance", function, handle
        )
        return made

    def _register(self, task: str, variation: int) -> JavaObject:
        """Most of `load` goes on preparing all 30 tasks. Prepare one, with the same ids and random draws."""
        family, own = FAMILY_OF[task], self._random.call("self")
        try:
            if family.random:
                saved = self.jvm.new("java.io.ByteArrayInputStream", self._generator_before(task, variation))
                generator = self.jvm.new("java.io.ObjectInputStream", saved).call("readObject")
                self._generator.call("set", self._random, generator)
            maker = self._register_alone(family)
        finally:
            self._generator.queue("set", self._random, own)
        self._ids.queue("count_$eq", sum(each.objects for each in FAMILIES))
        return maker

    def _register_earlier(self, task: str, variation: int) -> bytes:
        """The generator, serialised, as the families before this task's leave it."""
        self._random.call("setSeed", variation)
        for family in FAMILIES[: FAMILIES.index(FAMILY_OF[task])]:
            if family.random:
                self._register_alone(family)
        saved = self.jvm.new("java.io.ByteArrayOutputStream")
        self.jvm.new("java.io.ObjectOutputStream", saved).call("writeObject", self._random.call("self"))
        return bytes(saved.call("toByteArray"))

    def _register_alone(self, family: Family) -> JavaObject:
        maker: JavaObject = self._console.call("taskMaker")
        maker.call("tasks").queue("clear")
        self._ids.queue("count_$eq", sum(each.objects for each in FAMILIES[: FAMILIES.index(family)]))
        self.jvm.singleton(f"scienceworld.tasks.specifictasks.Task{family.name}").call("registerTasks", maker)
        return maker


@lru_cache(maxsize=1)
def simulator_in(jvm: Jvm) -> Simulator:
    return Simulator(jvm)
