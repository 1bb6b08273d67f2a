import {
  All,
  Body,
  Controller,
  Get,
  Module,
  Param,
  Post,
  Scope,
  Version,
  VERSION_NEUTRAL,
} from '@nestjs/common';
import type { MiddlewareConsumer } from '@nestjs/common';
import { RouterModule } from '@nestjs/core';
import { McpResource } from 'express-mcp-endpoint/nestjs';
import { Tool } from './tool';

/** The middleware and the methods that have run. */
export const events: string[] = [];

function record(event: string) {
  events.push(event);
  return { event };
}

@Controller('orders')
export class OrdersController {
  @Post()
  @Tool('create_order')
  create() {
    return record('create');
  }

  @Tool('get_order')
  @McpResource({ name: 'order', description: 'An order.', uri: 'shop://orders/{id}' })
  @Get([':id', 'by-id/:id'])
  findOne(@Param('id') id: string) {
    return { id };
  }
}

@Module({ controllers: [OrdersController] })
export class OrdersModule {
  configure(consumer: MiddlewareConsumer) {
    const middleware = (_req: unknown, _res: unknown, next: () => void) => {
      record('middleware');
      next();
    };
    consumer.apply(middleware).forRoutes(OrdersController);
  }
}

export const nestedImports = [
  OrdersModule,
  RouterModule.register([{ path: 'shops/:shop', module: OrdersModule }]),
];

@Controller('items')
export class VersionedController {
  @Post()
  @Version('0')
  createUnexposed() {
    return record('v0');
  }

  @Post()
  @Version('1')
  @Tool('create_v1')
  createV1(@Body('title') _title: string) {
    return record('v1');
  }

  @Post()
  @Version(['2', '3'])
  @Tool('create_v2')
  @Tool('create_v3', { headers: { 'X-Custom-Version': '3' } })
  createV2(@Body('name') _name: string) {
    return record('v2');
  }

  @Post('default')
  @Tool('create_default')
  createDefault() {
    return record('default');
  }

  @Post('neutral')
  @Version(VERSION_NEUTRAL)
  @Tool('create_neutral')
  createNeutral() {
    return record('neutral');
  }
}

@Controller({ path: 'scoped', scope: Scope.REQUEST })
export class ScopedController {
  @All()
  @Tool('touch', { method: 'PUT' })
  touch() {
    return record('touch');
  }

  @Tool('unrouted')
  unrouted() {}
}

@Controller('inherited')
export class InheritingController extends OrdersController {}

@Controller({ path: 'home', host: 'admin.example.com' })
export class AdminHostController {
  @Post()
  @Tool('admin_home')
  create() {
    return record('admin');
  }
}

@Controller('home')
export class AnyHostController {
  @Post()
  @Tool('any_home')
  create() {
    return record('any');
  }
}
