import {
  Body,
  Controller,
  DefaultValuePipe,
  Get,
  Param,
  ParseArrayPipe,
  ParseBoolPipe,
  ParseDatePipe,
  ParseEnumPipe,
  ParseFloatPipe,
  ParseIntPipe,
  ParseUUIDPipe,
  Patch,
  Post,
  Query,
  StandardSchemaValidationPipe,
  UsePipes,
  ValidationPipe,
} from '@nestjs/common';
import { PartialType } from '@nestjs/mapped-types';
import { ApiProperty, ApiQuery, OmitType } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import {
  IsEnum,
  IsInt,
  IsOptional,
  IsString,
  Min,
  MinLength,
  ValidateNested,
} from 'class-validator';
import { z } from 'zod';
import { Tool } from './tool';

enum Size {
  Small = 'small',
  Large = 'large',
}

class LineDto {
  @IsInt()
  @Min(1)
  count: number;
}

class NamedDto {
  @ApiProperty({ description: 'The name on the label.' })
  @IsString()
  @MinLength(2)
  name: string;
}

class OrderDto extends NamedDto {
  @IsEnum(Size)
  size: Size;

  @ValidateNested({ each: true })
  @Type(() => LineDto)
  lines: LineDto[];

  @ApiProperty()
  comment?: string;
}

class UpdateOrderDto extends PartialType(OrderDto) {}

class EmptyOrderDto extends OmitType(OrderDto, ['lines']) {}

class PageDto {
  @IsOptional()
  @Type(() => Number)
  @IsInt()
  page: number = 1;

  @IsOptional()
  @IsString({ each: true })
  tags?: string[];
}

@Controller()
export class ParametersController {
  @Post('orders')
  @Tool('create_order')
  create(@Body() order: OrderDto) {
    return order;
  }

  @Patch('orders/:id')
  @Tool('update_order')
  update(@Param('id', ParseIntPipe) id: number, @Body() changes: UpdateOrderDto) {
    return { id, changes };
  }

  @Post('drafts')
  @UsePipes(new ValidationPipe({ skipMissingProperties: true, whitelist: true }))
  @Tool('create_draft')
  createDraft(@Body() draft: EmptyOrderDto) {
    return draft;
  }

  @Get('orders')
  @Tool('list_orders')
  list(@Query() query: PageDto) {
    return query;
  }

  @Post('lines')
  @Tool('add_lines')
  addLines(@Body(new ParseArrayPipe({ items: LineDto })) lines: LineDto[]) {
    return { lines };
  }

  @Get('search/:key')
  @ApiQuery({ name: 'ratio', description: 'From 0 to 1.' })
  @Tool('search')
  search(
    @Param('key', ParseUUIDPipe) key: string,
    @Query('limit', new DefaultValuePipe(20), ParseIntPipe) limit: number,
    @Query('ratio', ParseFloatPipe) ratio: number,
    @Query('exact', new ParseBoolPipe({ optional: true })) exact: boolean,
    @Query('size', new ParseEnumPipe(Size)) size: Size,
    @Query('since', new ParseDatePipe({ optional: true })) since: Date,
    @Query('ids', new ParseArrayPipe({ items: Number })) ids: number[],
    @Query('text') text?: string,
  ) {
    return { key, limit, ratio, exact, size, since, ids, text };
  }

  @Post('notes/:id')
  @UsePipes(StandardSchemaValidationPipe)
  @Tool('add_note')
  addNote(
    @Param('id', { schema: z.coerce.number().int() }) id: number,
    @Body({ schema: z.object({ text: z.string().min(1) }) }) note: { text: string },
  ) {
    return { id, note };
  }

  @Post('events')
  @Tool('add_event')
  addEvent(
    @Query('owner', { transform: (name: string) => name.length }) owner: number,
    @Body() event: Record<string, unknown>,
  ) {
    return { owner, event };
  }
}
